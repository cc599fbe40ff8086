#include "deploy/catalog.h"

#include <filesystem>

#include "deploy/json.h"

namespace tw::deploy {

Catalog::Catalog(const std::string& path) : contents_(read_contents(path)) { path_ = std::filesystem::absolute(path); }

void Catalog::reload() {
  const std::lock_guard lock(changing_);
  std::shared_ptr<const Contents> contents = read_contents(path_);
  std::vector<std::unique_ptr<const Binding>> bindings;
  for (const auto& [key, kernel] : kernels_) bindings.push_back(kernel->bind(contents, keepsakes_));
  auto binding = bindings.begin();
  for (const auto& [key, kernel] : kernels_) {
    *binding = kernel->publish(std::move(*binding));
    ++binding;
  }
  contents_ = std::move(contents);
  readers_.outlast();
}

Kernel& Catalog::kernel(const std::string& name, const std::string& device, const std::string& model, int threads) {
  const Request request = Request::parse(name, model, threads);
  const std::tuple key(request.path + ":" + request.function, device, model, threads);
  const std::lock_guard lock(changing_);
  if (const auto known = kernels_.find(key); known != kernels_.end()) {
    Kernel& kernel = *known->second;
    if (kernel.is_outdated()) {
      const auto old = kernel.publish(kernel.bind(contents_, keepsakes_));
      readers_.outlast();
    }
    return kernel;
  }
  auto kernel = std::make_unique<Kernel>(request, device, *contents_, readers_);
  kernel->publish(kernel->bind(contents_, keepsakes_));
  return *(kernels_[key] = std::move(kernel));
}

const char* Catalog::summary() {
  const std::lock_guard lock(changing_);
  Json tables = Json::array();
  for (const Table& table : contents_->tables) {
    const Origin& origin = table.origin;
    tables.push_back({{"kernel", origin.kernel},
                      {"file", origin.file},
                      {"device", origin.device},
                      {"threads", origin.threads},
                      {"problems", table.entries.size()},
                      {"launches", !table.signatures.empty()}});
  }
  return keepsakes_.text(text_of(tables));
}

}  // namespace tw::deploy
