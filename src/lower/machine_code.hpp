#pragma once

#include <set>

#include "config/profile.hpp"
#include "lower/machine.hpp"
#include "sass/listing.hpp"

namespace warpsim::lower {

/// Gives each instruction of a card's own code its machine operation, in the same order.
/// `substitutes` gets a sentence for each kind that the profile lacks a unit for.
Program lower(const sass::Listing& listing, const config::Profile& profile,
              std::set<std::string>& substitutes);

}  // namespace warpsim::lower
