#include "runner/cuda/activity_trace.h"

#include <cupti_activity.h>
#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "compiler/source/error.h"
#include "runner/launch/recipe.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::runner {
namespace {

// Unlike CUPTI_ACTIVITY_KIND_KERNEL, this kind does not serialise launches.
constexpr CUpti_ActivityKind kKernels = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
constexpr size_t kBufferBytes = size_t{1} << 20;

struct FilledBuffer {
  std::unique_ptr<uint8_t[]> data;
  size_t valid_bytes = 0;
};

/// Where CUPTI leaves buffers, maybe from a thread of its own.
struct Inbox {
  std::mutex mutex;
  std::vector<FilledBuffer> buffers;
};

/// CUPTI's buffer callbacks take no pointer of ours, and may come while the process exits. So there is one inbox for
/// the process, and it is never destroyed.
Inbox& inbox() {
  static auto* const only = new Inbox;
  return *only;
}

std::vector<FilledBuffer> empty_inbox() {
  const std::lock_guard lock(inbox().mutex);
  return std::exchange(inbox().buffers, {});
}

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = new (std::nothrow) uint8_t[kBufferBytes];
  *size = kBufferBytes;
  *max_records = 0;
}

void CUPTIAPI return_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t valid_bytes) {
  const std::lock_guard lock(inbox().mutex);
  inbox().buffers.push_back({std::unique_ptr<uint8_t[]>(buffer), valid_bytes});
}

void CUPTIAPI ignore_callback(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

}  // namespace

struct ActivityTrace::Cupti {
  launch::SharedLibrary library = toolchain::open_toolkit_library(toolchain::toolkit_library_name("cupti"));
  TW_IMPORT(cuptiGetResultString);
  TW_IMPORT(cuptiSubscribe);
  TW_IMPORT(cuptiUnsubscribe);
  TW_IMPORT(cuptiActivityRegisterCallbacks);
  TW_IMPORT(cuptiActivityEnable);
  TW_IMPORT(cuptiActivityDisable);
  TW_IMPORT(cuptiActivityFlushAll);
  TW_IMPORT(cuptiActivityGetNextRecord);
  TW_IMPORT(cuptiActivityGetNumDroppedRecords);
  CUpti_SubscriberHandle subscriber = nullptr;

  void require(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* text = nullptr;
    if (cuptiGetResultString(result, &text) != CUPTI_SUCCESS) text = "an unknown error";
    throw Error({}, fmt::format("cannot time kernels: CUPTI failed with {}", text));
  }
};

ActivityTrace::ActivityTrace(std::unique_ptr<Cupti> cupti) : cupti_(std::move(cupti)) {}

std::unique_ptr<ActivityTrace> ActivityTrace::subscribe() {
  std::unique_ptr<Cupti> cupti;
  try {
    cupti = std::make_unique<Cupti>();
  } catch (const launch::Failure& failure) {
    throw Error({}, fmt::format("cannot use CUPTI: {}", failure.what()));
  }
  // The subscription enables no callback. It is how CUPTI's clients keep out of each other's way.
  const CUptiResult result = cupti->cuptiSubscribe(&cupti->subscriber, ignore_callback, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return nullptr;
  cupti->require(result);
  return std::unique_ptr<ActivityTrace>(new ActivityTrace(std::move(cupti)));
}

ActivityTrace::~ActivityTrace() {
  if (enabled_) {
    cupti_->cuptiActivityDisable(kKernels);
    cupti_->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    empty_inbox();
  }
  cupti_->cuptiUnsubscribe(cupti_->subscriber);
}

void ActivityTrace::enable() {
  cupti_->require(cupti_->cuptiActivityRegisterCallbacks(lend_buffer, return_buffer));
  cupti_->require(cupti_->cuptiActivityEnable(kKernels));
  enabled_ = true;
}

std::optional<std::vector<KernelRecord>> ActivityTrace::take() {
  // Forced, so that one unfinished record cannot hold back its buffer and turn up in a later batch.
  cupti_->require(cupti_->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  size_t dropped = 0;
  cupti_->require(cupti_->cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));

  bool complete = dropped == 0;
  std::vector<KernelRecord> records;
  for (const FilledBuffer& buffer : empty_inbox()) {
    if (buffer.valid_bytes == 0) continue;
    CUpti_Activity* record = nullptr;
    while (cupti_->cuptiActivityGetNextRecord(buffer.data.get(), buffer.valid_bytes, &record) == CUPTI_SUCCESS) {
      if (record->kind != kKernels) continue;
      const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel10*>(record);
      complete = complete && kernel.start != 0 && kernel.end >= kernel.start;
      records.push_back({kernel.name != nullptr ? kernel.name : "", kernel.start, kernel.end});
    }
  }
  if (!complete) return std::nullopt;
  std::ranges::stable_sort(records, {}, &KernelRecord::start_ns);
  return records;
}

}  // namespace tw::runner
