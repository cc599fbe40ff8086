#include "tuner/cli/commands.h"
#include "tuner/cli/summary.h"

namespace tw::tuner::cli {

Reply run_devices(const Flags& flags) {
  runner::DeviceList list = runner::list_devices(flags.device_options);
  list.devices.insert(list.devices.end(), list.emulators.begin(), list.emulators.end());
  std::string text;
  Literal::List devices;
  for (const runner::DeviceInfo& device : list.devices) {
    text += describe(device) + (device.driver.empty() ? "" : ", " + device.driver) + (text.empty() ? ": auto\n" : "\n");
    devices.push_back({Literal::Dict{{"name", {device.name}},
                                     {"model", {device.model}},
                                     {"target", {device.target.name}},
                                     {"processors", {int64_t{device.target.processors}}},
                                     {"driver", {device.driver}},
                                     {"timing", {device.timing_method}}}});
  }
  if (!list.gpu_note.empty()) text += "note: " + list.gpu_note + "\n";
  return {.json = {{"devices", {devices}}, {"gpu_note", {list.gpu_note}}}, .text = text};
}

}  // namespace tw::tuner::cli
