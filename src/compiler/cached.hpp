#pragma once

#include <string>
#include <string_view>

#include "compiler/archive.hpp"
#include "compiler/cache.hpp"
#include "compiler/options.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::compiler {

/// The key for a question to the current toolkit. `facts` are all else that can change the answer.
template <class... Facts>
std::string cache_key(std::string_view question, const Facts&... facts) {
  Writer key;
  key.write(question, toolkit::current().identity, facts...);
  return std::move(key.bytes);
}

/// What `work` gives, or gave before for the same key.
template <class Work>
auto cached(const Options& options, const std::string& key, Work work) {
  using Result = decltype(work());
  if (options.skips_cache) return work();
  const auto cache =
      options.cache_folder.empty() ? Cache::of_this_user() : Cache(options.cache_folder);
  if (const auto stored = cache ? cache->load(key) : std::nullopt) {
    if (auto known = Reader(*stored).read<Result>()) return Result(std::move(*known));
  }
  Result result = work();
  if (cache) {
    Writer entry;
    entry.write(result);
    cache->store(key, entry.bytes);
  }
  return result;
}

}  // namespace cukiln::compiler
