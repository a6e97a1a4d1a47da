#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsim {

std::string lower_case(std::string_view text);
std::string trimmed(std::string_view text);

/// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// The pieces of `text` between single spaces, as views into it.
std::vector<std::string_view> words_of(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// "; did you mean 'x'?" if one of `known` is close to `word`, otherwise nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// A C++ symbol's name without its parameter list. Other names are returned unchanged.
std::string demangled_name(const std::string& symbol);

/// A size for people to read, such as "1.5 MiB".
std::string readable_bytes(uint64_t bytes);

/// Refuses text whose lines end in a bare carriage return, which would read as one line.
void check_line_ends(std::string_view text, std::string_view file);

}  // namespace warpsim
