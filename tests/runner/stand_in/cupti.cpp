#include <cupti_activity.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "tests/runner/stand_in/gpu.h"

namespace tw::stand_in {
namespace {

using Record = CUpti_ActivityKernel10;

struct State {
  bool subscribed = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::vector<Record> records;
  size_t dropped = 0;
  bool has_misbehaved = false;
} state;

void note(const char* name, uint64_t start_ns, uint64_t end_ns) {
  Record record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = name;
  record.start = start_ns;
  record.end = end_ns;

  const std::string mode = setting("STAND_IN_CUPTI");
  const bool spared = std::strcmp(name, "right") != 0 || (mode.ends_with("-once") && state.has_misbehaved);
  if (!mode.empty() && !spared) {
    state.has_misbehaved = true;
    state.dropped += mode.starts_with("drop") ? 1 : 0;
    if (!mode.starts_with("untimed")) return;
    record.start = record.end = 0;
  }
  state.records.push_back(record);
  record.kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
  state.records.push_back(record);
}

/// Newest first, a few to a buffer.
void deliver() {
  while (!state.records.empty()) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t most = 1;
    state.request(&buffer, &size, &most);
    if (buffer == nullptr || reinterpret_cast<uintptr_t>(buffer) % 8 != 0) std::abort();
    const size_t count = std::min({state.records.size(), size / sizeof(Record), most == 0 ? 7 : most});
    std::copy_n(state.records.rbegin(), count, reinterpret_cast<Record*>(buffer));
    state.records.resize(state.records.size() - count);
    state.complete(nullptr, 0, buffer, size, count * sizeof(Record));
  }
}

}  // namespace
}  // namespace tw::stand_in

using namespace tw::stand_in;

CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "a stand-in's error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc, void*) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (state.subscribed || setting("STAND_IN_CUPTI") == "held") return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.subscribed = true;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return std::exchange(state.subscribed, false) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return CUPTI_ERROR_INVALID_KIND;
  set_listener(note);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind) {
  set_listener(nullptr);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  if (state.request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  std::thread(deliver).join();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid_bytes, CUpti_Activity** record) {
  if (buffer == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(Record);
  if (next < buffer || next >= buffer + valid_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}
