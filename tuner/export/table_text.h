#pragma once

#include <string>

#include "tuner/export/exporter.h"

// Winners for people who launch their own way.
namespace tw::tuner {

std::string json_table(const Shipment& shipment);
/// A C++17 header, with an array of structs for each kernel.
std::string header_table(const Shipment& shipment);

/// An object with the keys "kernel", "file", "device", "threads", "problem", "config", "time_us" and "compiler".
Literal::Dict entry_json(const deploy::Tuned& tuned);

}  // namespace tw::tuner
