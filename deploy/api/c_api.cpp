// The edge of libtilewright: it checks what callers pass, and lets no exception through.
#include <tilewright/tilewright.h>

#include <algorithm>

#include "deploy/catalog.h"
#include "deploy/refusal.h"

namespace {

using tw::deploy::Catalog;
using tw::deploy::Kernel;
using tw::deploy::Refusal;

thread_local std::string last_error;

tw_status failure(tw_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

/// `work` returns a status, or nothing for TW_OK.
template <typename Work>
tw_status guarded(Work work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return TW_OK;
    } else {
      return work();
    }
  } catch (const Refusal& refusal) {
    return failure(refusal.status(), refusal.what());
  } catch (const std::bad_alloc&) {
    return failure(TW_FAILED, "out of memory");
  } catch (const std::exception& error) {
    return failure(TW_FAILED, error.what());
  }
}

[[noreturn]] void refuse_null(const char* name) { throw Refusal(TW_BAD_ARGUMENT, std::string(name) + " is null"); }

template <typename Value>
Value* given(Value* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

Catalog& catalog_of(tw_catalog* catalog) { return *reinterpret_cast<Catalog*>(given(catalog, "the catalog")); }
Kernel& kernel_of(const tw_kernel* kernel) {
  return *reinterpret_cast<Kernel*>(const_cast<tw_kernel*>(given(kernel, "the kernel")));
}

tw::deploy::Problem problem_of(const tw_argument* arguments, size_t count) {
  const tw::deploy::Problem problem(count > 0 ? given(arguments, "the problem") : arguments, count);
  for (const tw_argument& argument : problem) {
    given(argument.name, "an argument's name");
    unsigned kind = 0;
    __builtin_memcpy(&kind, &argument.kind, sizeof(kind));  // C lets an enum hold any number.
    if (kind > TW_JSON) throw Refusal(TW_BAD_ARGUMENT, std::string(argument.name) + " is of no known kind");
    if (kind >= TW_STRING) given(argument.text, "an argument's text");
  }
  return problem;
}

tw::deploy::Tensors tensors_of(const DLTensor* const* first, size_t count) {
  const tw::deploy::Tensors tensors(count > 0 ? given(first, "the list of tensors") : first, count);
  for (const DLTensor* tensor : tensors) {
    const int axes = given(tensor, "a tensor")->ndim;
    if (axes < 0 || axes > TW_MOST_AXES) throw Refusal(TW_BAD_TENSOR, "a tensor has " + std::to_string(axes) + " axes");
    if (axes > 0) given(tensor->shape, "a tensor's shape");
    if (std::any_of(tensor->shape, tensor->shape + axes, [](int64_t extent) { return extent < 0; })) {
      throw Refusal(TW_BAD_TENSOR, "a tensor has a negative size");
    }
  }
  return tensors;
}

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

const char* tw_last_error() { return last_error.c_str(); }

const char* tw_version() { return TILEWRIGHT_VERSION; }

tw_status tw_open(const char* path, tw_catalog** catalog) {
  return guarded([&] {
    *given(catalog, "the place for the catalog") = nullptr;
    *catalog = reinterpret_cast<tw_catalog*>(std::make_unique<Catalog>(given(path, "the path")).release());
  });
}

tw_status tw_reload(tw_catalog* catalog) {
  return guarded([&] { catalog_of(catalog).reload(); });
}

void tw_close(tw_catalog* catalog) { delete reinterpret_cast<Catalog*>(catalog); }

tw_status tw_contents(tw_catalog* catalog, const char** json) {
  return guarded([&] { *given(json, "the place for the text") = catalog_of(catalog).summary(); });
}

tw_status tw_find_kernel(tw_catalog* catalog, const char* name, const tw_device* device, tw_kernel** kernel) {
  return guarded([&] {
    *given(kernel, "the place for the kernel") = nullptr;
    const tw_device chosen = device != nullptr ? *device : tw_device{};
    *kernel = reinterpret_cast<tw_kernel*>(&catalog_of(catalog).kernel(given(name, "the name"), or_empty(chosen.name),
                                                                       or_empty(chosen.model), chosen.threads));
  });
}

tw_status tw_log_misses(tw_kernel* kernel, const char* path) {
  return guarded([&] { kernel_of(kernel).misses().start(or_empty(path)); });
}

tw_status tw_lookup(const tw_kernel* kernel, const tw_argument* problem, size_t count, tw_answer* answer) {
  return guarded([&] {
    given(answer, "the answer")->match = TW_NONE;
    std::string message;
    const tw_status status = kernel_of(kernel).look_up(problem_of(problem, count), *answer, message);
    if (status == TW_MISS) *answer = {};
    return status == TW_OK ? status : failure(status, message.c_str());
  });
}

tw_status tw_launch(tw_kernel* kernel, const DLTensor* const* tensors, size_t tensor_count, const tw_argument* problem,
                    size_t count, void* stream) {
  return guarded(
      [&] { kernel_of(kernel).launch(tensors_of(tensors, tensor_count), problem_of(problem, count), stream); });
}

tw_status tw_prepare(tw_kernel* kernel) {
  return guarded([&] { kernel_of(kernel).prepare(); });
}

tw_status tw_describe(tw_kernel* kernel, const DLTensor* const* tensors, size_t tensor_count,
                      const tw_argument* problem, size_t count, tw_tensor_form* forms, size_t* form_count,
                      tw_answer* answer) {
  return guarded([&] {
    tw_answer unused;
    tw_answer& chosen = answer != nullptr ? *answer : unused;
    chosen = {};
    *given(form_count, "the place for the count") = 0;
    *form_count = kernel_of(kernel).describe(tensors_of(tensors, tensor_count), problem_of(problem, count),
                                             given(forms, "the place for the forms"), chosen);
  });
}
