#include "compiler/emit/identifier.h"

#include <algorithm>

namespace tw::emit {
namespace {

// Keywords, and the variables and macros that compilers define. Each stands between two spaces.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t char16_t char32_t"
    " class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile"
    " wchar_t while xor xor_eq blockDim blockIdx gridDim threadIdx warpSize i386 linux unix offsetof va_arg va_copy"
    " va_end va_start NULL ";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

}  // namespace

std::string identifier(std::string_view name) {
  std::string result(name);
  std::ranges::replace_if(
      result, [](char c) { return !is_letter(c) && (c < '0' || c > '9'); }, '_');
  const bool reserved = result.empty() || !is_letter(result[0]) || result.starts_with("tw_") ||
                        result.starts_with("cuda") || result.starts_with("CU") || result.starts_with("NV_") ||
                        kReserved.find(" " + result + " ") != std::string_view::npos;
  return reserved ? "v_" + result : result;
}

}  // namespace tw::emit
