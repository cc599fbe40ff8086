#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/job.h"

// The values of command-line flags. Each function throws an Error that quotes the flag and its value.
namespace tw::tuner {

/// `NAME=VALUE`, where the value is a Python literal, or else a string. Of two with one name, the later wins.
Arguments parse_values(const std::string& flag, const std::vector<std::string>& texts);

/// `NAME=FILE`.
std::map<std::string, std::string> parse_files(const std::string& flag, const std::vector<std::string>& texts);

/// `NAME=V1,V2,...`. A comma inside brackets or quotes belongs to its value.
Axis parse_axis(const std::string& text);

Rule parse_rule(const std::string& text);

int64_t parse_integer(const std::string& flag, const std::string& text, int64_t least, int64_t most);
double parse_seconds(const std::string& text);
/// "5%" or "5" gives 0.05, as does "0.05": a bare number up to 0.25 is a share, and one from there to 1 is refused.
double parse_threshold(const std::string& text);

/// KEY=VALUE for registered keys. A bool may be spelled as in JSON too.
Arguments parse_pass_configs(const std::vector<std::string>& texts);

std::string parse_debug(const std::string& text);

}  // namespace tw::tuner
