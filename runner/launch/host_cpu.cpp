#include "runner/launch/host_cpu.h"

#include <sys/utsname.h>

#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

namespace tw::launch {
namespace {

/// Virtual machines often give a bare name such as "AMD EPYC", so the numbers that tell generations apart go with it.
std::string model_in(std::map<std::string, std::string>& fields) {
  if (fields.contains("CPU part")) return "Arm " + fields["CPU implementer"] + " part " + fields["CPU part"];
  if (!fields.contains("model name")) return "unknown CPU";
  return fields["model name"] + " (family " + fields["cpu family"] + ", model " + fields["model"] + ")";
}

HostCpu read_host_cpu() {
  std::map<std::string, std::string> fields;
  std::ifstream first_processor("/proc/cpuinfo");
  for (std::string line; std::getline(first_processor, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    fields[line.substr(0, line.find_last_not_of(" \t:", colon) + 1)] = line.substr(colon + 2);
  }
  utsname system{};
  uname(&system);
  std::istringstream flags(fields["flags"] + " " + fields["Features"]);
  return {model_in(fields), system.machine, {std::istream_iterator<std::string>(flags), {}}};
}

}  // namespace

const HostCpu& host_cpu() {
  static const HostCpu cpu = read_host_cpu();
  return cpu;
}

}  // namespace tw::launch
