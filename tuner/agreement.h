#pragma once

#include <string>
#include <vector>

#include "runner/check/compare.h"

// Whether candidates that miss the answer miss it alike, which casts doubt on the answer.
namespace tw::tuner {

/// For `results::Outcome::mismatch`, so that a later run can compare its own wrong candidates with this one.
std::string encode_mismatch(const check::Mismatch& mismatch, const check::Tolerance& tolerance);

/// The size of the largest group that agrees with one of its members. Throws Error for text that was not encoded so.
int64_t largest_agreement(const std::vector<std::string>& encoded_mismatches);

}  // namespace tw::tuner
