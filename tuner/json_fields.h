#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/error.h"
#include "tuner/json.h"

// Reading the parts of a job. Each function throws an Error at the part that is not what it should be.
namespace tw::tuner::fields {

/// `what` is "'budget' must be an object".
Error wrong_type(const JsonNode& node, const std::string& what, std::string hint = {});

/// Of an object, which errors call `name`, or else by its key.
const std::vector<JsonNode>& members(const JsonNode& node, const std::string& name);
const std::vector<JsonNode>& members(const JsonNode& node);

void require_known_keys(const JsonNode& object, const std::string& name, const std::vector<std::string>& known);

/// Null if the object has no such key.
const JsonNode* find(const JsonNode& object, std::string_view key);

const std::string& text(const JsonNode& node, const std::string& name);
bool boolean(const JsonNode& node);
int64_t integer(const JsonNode& node, int64_t least);
double number(const JsonNode& node, bool zero_allowed);

/// A path that is relative to the node's file, made relative to the working folder.
std::string path_from_job(const JsonNode& node);

}  // namespace tw::tuner::fields
