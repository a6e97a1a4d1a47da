#pragma once

#include <string_view>

namespace warpsim::report::html {

constexpr std::string_view kStyle = R"css(
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1360px;
  margin: 0 auto; padding: 20px clamp(12px, 3vw, 36px) 48px; overflow-wrap: anywhere;
  print-color-adjust: exact }
h1 { font-size: 26px; margin: 0 }
h2 { font-size: 21px; margin: 32px 0 0; padding-top: 16px; border-top: 2px solid #1c2430 }
h3 { font-size: 15px; margin: 0 0 8px }
a { color: #0072b2 }
.subtitle, figcaption { color: #566070 }
.subtitle { margin: 2px 0 12px }
figcaption { font-size: 13px; margin-top: 8px }
code, pre { font: 12.5px/1.5 ui-monospace, "DejaVu Sans Mono", monospace }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.note, .verdict { padding: 10px 14px; margin: 12px 0; border-left: 4px solid #e69f00; background: #fdf6e7 }
.verdict { border-color: #0072b2; background: #eef5fa }
.verdict small { color: #566070; font-size: 13px }
.verdict p { font-size: 17px; font-weight: 600; margin: 0 }
.verdict ol { margin: 6px 0 0; padding-left: 22px }
.tiles { display: flex; flex-wrap: wrap; gap: 6px 36px; margin: 14px 0; color: #566070; font-size: 13px }
.tiles b { display: block; font-size: 21px; color: #1c2430 }

.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 380px), 1fr));
  gap: 26px 32px; margin: 22px 0 }
figure { margin: 0; min-width: 0; break-inside: avoid }
.wide { grid-column: 1 / -1 }
.scrolls { overflow-x: auto }
.scrolls svg { min-width: 900px }
svg { display: block; width: 100%; font-size: 12px }
svg text { fill: #1c2430 }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; font-size: 13px; margin: 6px 0 }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; vertical-align: -1px }
.bars { display: grid; grid-template-columns: auto 1fr auto; gap: 5px 10px; align-items: center;
  font-size: 13.5px; overflow-wrap: normal }
.track { display: flex; height: 13px; background: #eef0f3 }
table { border-collapse: collapse; font-size: 13.5px; overflow-wrap: normal }
th, td { padding: 3px 18px 3px 0; text-align: left; border-bottom: 1px solid #e2e5ea }
summary { cursor: pointer }

.line { display: grid; grid-template-columns: 7fr 4fr 156px 50px 64px 52px; gap: 0 12px;
  border-top: 1px solid #eef0f3; font-size: 13px; align-items: baseline }
.line > * { min-width: 0 }
.line.heading { font-weight: 600; border: 0; margin-top: 10px }
.line.worst { background: #fdf6e7 }
.line:target { outline: 2px solid #e69f00 }
.line code { display: block; white-space: pre-wrap; tab-size: 4; padding-left: 6ch; text-indent: -6ch }
.line code em { display: inline-block; width: 6ch; text-indent: 0; font-style: normal; color: #77808f }
.line summary { color: #566070; font-size: 12px }
.ptx code { color: #3d4756; font-size: 11.5px }
.cost { display: grid; grid-template-columns: 1fr 50px; align-items: baseline }
.bad { color: #b83c00; font-weight: 700 }
@media (max-width: 800px) {
  .line { grid-template-columns: 1fr 44px 56px 44px; gap: 0 6px }
  .heading > :nth-child(2) { display: none }
  .line > :nth-child(-n + 2) { grid-column: 1 / -1 }
}
)css";

}  // namespace warpsim::report::html
