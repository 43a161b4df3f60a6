#include "cpu/image.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "cpu/refusal.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

constexpr std::string_view cubin_magic = "\177ELF";
constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

// NVIDIA does not document the fatbin format. These are the fields as nvcc writes them.
struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;  // Zero if the payload is plain.
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t capability;
};

constexpr std::uint16_t ptx_kind = 1;

// Reads no further than the first difference, since PTX may be shorter than the magic.
bool starts_with(const char* image, std::string_view magic) {
  return std::mismatch(magic.begin(), magic.end(), image).first == magic.end();
}

void require_intact(bool condition) {
  if (!condition) throw Refusal(Status::invalid_image, "the fatbin is damaged or cut short");
}

template <class Header>
Header read(std::string_view bytes) {
  Header header;
  require_intact(bytes.copy(reinterpret_cast<char*>(&header), sizeof header) == sizeof header);
  return header;
}

std::string_view choose_from_fatbin(const char* image, unsigned capability) {
  const auto header = read<FatbinHeader>({image, sizeof(FatbinHeader)});
  require_intact(header.header_size >= sizeof header);
  std::string_view rest(image + header.header_size, header.entries_size);

  // The newest that the device is meant to run comes first, and then the nearest above it.
  using Rank = std::pair<bool, unsigned>;
  std::optional<std::pair<Rank, std::string_view>> best;
  bool has_compressed_ptx = false;
  while (!rest.empty()) {
    const auto entry = read<EntryHeader>(rest);
    require_intact(entry.header_size >= sizeof entry && entry.header_size <= rest.size() &&
                   entry.payload_size <= rest.size() - entry.header_size);
    const std::string_view payload = rest.substr(entry.header_size, entry.payload_size);
    rest.remove_prefix(entry.header_size + entry.payload_size);

    if (entry.kind != ptx_kind) continue;
    if (entry.compressed_size != 0) {
      has_compressed_ptx = true;
      continue;
    }
    const bool is_newer = entry.capability > capability;
    const Rank rank{is_newer, is_newer ? entry.capability : capability - entry.capability};
    if (!best || rank < best->first) best.emplace(rank, payload.substr(0, payload.find('\0')));
  }
  if (best) return best->second;
  throw Refusal(Status::no_binary_for_gpu,
                format("the CPU device runs plain PTX, but this fatbin {0}. Build it with `nvcc "
                       "-fatbin --no-compress -gencode arch=compute_{1},code=compute_{1}`.",
                       has_compressed_ptx ? "has only compressed PTX" : "has no PTX", capability));
}

}  // namespace

std::string_view find_ptx(const void* image, unsigned capability) {
  const auto* bytes = static_cast<const char*>(image);
  if (starts_with(bytes, fatbin_magic)) return choose_from_fatbin(bytes, capability);
  if (starts_with(bytes, cubin_magic)) {
    throw Refusal(Status::no_binary_for_gpu,
                  "a cubin is machine code for a GPU, which the CPU device cannot run. Give it the "
                  "source, or PTX (`nvcc -ptx`).");
  }
  return bytes;
}

}  // namespace cukiln::cpu
