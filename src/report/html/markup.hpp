#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

// The pieces of a page. It has no script and fetches nothing. Parameters called `html` are markup;
// all other text is escaped here.

namespace warpsim::report::html {

/// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array<std::string_view, 8> kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                   "#56b4e9", "#d55e00", "#7f6bb3", "#8c8c8c"};
constexpr std::string_view kInk = "#1c2430";

std::string escaped(std::string_view text);
/// `text` inside a tag, which may have attributes: element("p class=note", ...).
std::string element(std::string_view tag, std::string_view text);
std::string wrapped(std::string_view tag, std::string_view html);

std::string document(std::string_view title, std::string_view subtitle, std::string_view html);
/// A wide figure takes a whole row of figures(). Empty if `html` is.
std::string figure(std::string_view title, std::string_view html, std::string_view caption,
                   bool is_wide = false);
inline std::string figures(std::string_view html) { return wrapped("div class=figures", html); }
std::string svg(int width, int height, std::string_view html);

/// The first row is the heading. Columns from `first_number` on are aligned right.
std::string table(const std::vector<std::vector<std::string>>& rows, size_t first_number);

struct Swatch {
  std::string label;
  std::string_view colour;
};
std::string legend(const std::vector<Swatch>& swatches);

struct Bar {
  std::string label;
  double share;
  std::string value;
  std::string_view colour = kColours[0];
};
std::string bars(const std::vector<Bar>& list);

}  // namespace warpsim::report::html
