#include "runtime/cache_upkeep.hpp"

#include "compiler/line_table.hpp"

namespace cukiln::detail {

using compiler::Cache;

CacheInfo cache_info() {
  const auto cache = Cache::of_this_user();
  if (!cache) return {};
  return {.folder = cache->folder(),
          .contents = cache->contents(),
          .capacity = cache->capacity(),
          .is_writable = cache->is_writable()};
}

Cache::Tally clear_cache() {
  const auto cache = Cache::of_this_user();
  if (cache) compiler::remove_source_copies(cache->folder());
  return cache ? cache->clear() : Cache::Tally();
}

}  // namespace cukiln::detail
