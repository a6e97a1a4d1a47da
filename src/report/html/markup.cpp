#include "report/html/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "report/html/style.hpp"

namespace warpsim::report::html {

std::string escaped(std::string_view text) {
  std::string safe;
  // The conversion drops bytes that are not UTF-8.
  for (const char c : boost::locale::conv::utf_to_utf<char>(text.begin(), text.end())) {
    switch (c) {
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '&': safe += "&amp;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += c;
    }
  }
  return safe;
}

std::string wrapped(std::string_view tag, std::string_view html) {
  return fmt::format("<{}>{}</{}>", tag, html, tag.substr(0, tag.find(' ')));
}

std::string element(std::string_view tag, std::string_view text) {
  return wrapped(tag, escaped(text));
}

std::string document(std::string_view title, std::string_view subtitle, std::string_view html) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "{}\n<style>{}</style></head>\n<body>{}\n{}\n</body></html>\n",
      element("title", fmt::format("{} - warpsim", title)), kStyle,
      wrapped("header", element("h1", title) + element("p class=subtitle", subtitle)), html);
}

std::string figure(std::string_view title, std::string_view html, std::string_view caption,
                   bool is_wide) {
  if (html.empty()) return "";
  return wrapped(is_wide ? "figure class=wide" : "figure",
                 element("h3", title) + std::string(html) + element("figcaption", caption)) +
         "\n";
}

std::string svg(int width, int height, std::string_view html) {
  return wrapped(fmt::format("svg viewBox=\"0 0 {} {}\" role=img", width, height), html);
}

std::string table(const std::vector<std::vector<std::string>>& rows, size_t first_number) {
  std::string html;
  for (const std::vector<std::string>& row : rows) {
    std::string cells;
    for (size_t i = 0; i < row.size(); ++i)
      cells += element(
          fmt::format("{}{}", html.empty() ? "th" : "td", i >= first_number ? " class=number" : ""),
          row[i]);
    html += wrapped("tr", cells) + "\n";
  }
  return wrapped("div class=scrolls", wrapped("table", html));
}

std::string legend(const std::vector<Swatch>& swatches) {
  std::string html;
  for (const Swatch& swatch : swatches)
    html += fmt::format("<span><i style=\"background:{}\"></i>{}</span>", swatch.colour,
                        escaped(swatch.label));
  return wrapped("div class=legend", html);
}

std::string bars(const std::vector<Bar>& list) {
  std::string html;
  for (const Bar& bar : list) {
    html +=
        fmt::format("{}<span class=track><i style=\"width:{:.1f}%;background:{}\"></i></span>{}",
                    element("span", bar.label), 100 * std::clamp(bar.share, 0.0, 1.0), bar.colour,
                    element("span class=number", bar.value));
  }
  return wrapped("div class=bars", html);
}

}  // namespace warpsim::report::html
