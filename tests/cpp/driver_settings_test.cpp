// The conformance suite: what devices, contexts and functions say of themselves, and may be told.

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

TEST_P(DriverConformance, WordsItsStatusesAsNvidiaDoes) {
  const char* text = nullptr;
  EXPECT_OK(api.error_text(Status::invalid_value, &text));
  EXPECT_STREQ(text, "invalid argument");
  for (int code = 0; code <= static_cast<int>(Status::unknown); ++code) {
    const char* ours = nullptr;
    const char* theirs = nullptr;
    if (cpu::table().error_text(static_cast<Status>(code), &ours) != Status::success) continue;
    EXPECT_OK(api.error_text(static_cast<Status>(code), &theirs));
    EXPECT_STREQ(ours, theirs);
  }
}

TEST_P(DriverConformance, AnswersEveryDeviceAttribute) {
  int version = 0;
  EXPECT_OK(api.version(&version));
  const int last = GetParam() == "cpu" || version >= 13000 ? 147 : 134;
  int value = 0;
  for (int which = 1; which <= last; ++which) {
    EXPECT_OK(api.device_attribute(&value, static_cast<DeviceAttribute>(which), device)) << which;
  }
  EXPECT_EQ(api.device_attribute(&value, static_cast<DeviceAttribute>(9999), device),
            Status::invalid_value);

  using enum DeviceAttribute;
  for (const auto divisor : {clock_kilohertz, memory_kilohertz, memory_bus_bits, cache_bytes,
                             resident_blocks, texture_alignment, single_to_double_speed}) {
    EXPECT_GT(attribute(divisor), 0) << static_cast<int>(divisor);
  }
  EXPECT_EQ(attribute(constant_bytes), 65536);
  EXPECT_GE(attribute(resident_threads), attribute(max_threads_per_block));
  EXPECT_GE(attribute(resident_registers), attribute(registers_per_block));
  EXPECT_EQ(attribute(resident_shared_bytes),
            attribute(max_shared_per_block_opt_in) + attribute(reserved_shared_per_block));
}

TEST_P(DriverConformance, APciIdFindsItsDevice) {
  std::array<char, 32> buffer{};
  EXPECT_OK(api.device_pci_id(buffer.data(), buffer.size(), device));
  const std::string id = buffer.data();
  EXPECT_EQ(std::stoi(id.substr(id.find(':') + 1), nullptr, 16),
            attribute(DeviceAttribute::pci_bus));
  int found = -1;
  for (const std::string& form : {id, id.substr(0, id.find('.'))}) {
    EXPECT_OK(api.device_by_pci_id(&found, form.c_str())) << form;
    EXPECT_EQ(std::exchange(found, -1), device);
  }
  EXPECT_EQ(api.device_by_pci_id(&found, "0fed:fe:1f.0"), Status::invalid_device);
  EXPECT_NE(api.device_by_pci_id(&found, "nowhere"), Status::success);
}

TEST_P(DriverConformance, KeepsLimits) {
  std::size_t before = 0;
  std::size_t after = 0;
  EXPECT_OK(api.context_limit(&before, Limit::stack_bytes));
  EXPECT_OK(api.context_set_limit(Limit::stack_bytes, before + 1024));
  EXPECT_OK(api.context_limit(&after, Limit::stack_bytes));
  EXPECT_GT(after, before);
  EXPECT_OK(api.context_set_limit(Limit::stack_bytes, before));
  for (const Limit which : {Limit::printf_bytes, Limit::heap_bytes, Limit::pending_launches}) {
    EXPECT_OK(api.context_limit(&after, which));
    EXPECT_GT(after, 0U);
  }
  EXPECT_NE(api.context_limit(&after, static_cast<Limit>(99)), Status::success);
}

TEST_P(DriverConformance, TakesHintsAndRefusesNonsense) {
  constexpr int prefer_l1 = 2;
  constexpr int four_byte_banks = 1;
  constexpr int eight_byte_banks = 2;
  int config = -1;
  EXPECT_OK(api.context_set_cache_config(prefer_l1));
  EXPECT_OK(api.context_cache_config(&config));
  EXPECT_TRUE(config == prefer_l1 || config == 0);  // The latter where the split is fixed.
  EXPECT_OK(api.context_set_cache_config(0));
  EXPECT_EQ(api.context_set_cache_config(9), Status::invalid_value);
  EXPECT_OK(api.function_set_cache_config(nothing, prefer_l1));

  EXPECT_OK(api.context_set_shared_config(eight_byte_banks));
  EXPECT_OK(api.context_shared_config(&config));
  EXPECT_EQ(config, four_byte_banks);
  EXPECT_OK(api.context_set_shared_config(0));

  EXPECT_OK(api.context_set_flags(device, 0));
  EXPECT_EQ(api.context_set_flags(device, 1U << 20), Status::invalid_value);
  EXPECT_EQ(api.context_set_flags(device, context_map_host), Status::invalid_value);
  EXPECT_OK(api.profiler_start());
  EXPECT_OK(api.profiler_stop());
}

TEST_P(DriverConformance, AContextHasAVersionAndIsNotItsOwnPeer) {
  unsigned version = 0;
  EXPECT_OK(api.context_version(nullptr, &version));
  EXPECT_GE(version, 3020U);
  int reaches = 1;
  EXPECT_OK(api.device_reaches_peer(&reaches, device, device));
  EXPECT_EQ(reaches, 0);
  EXPECT_EQ(api.device_reaches_peer(&reaches, device, 999), Status::invalid_device);
  EXPECT_NE(api.context_enable_peer(context, 0), Status::success);
  EXPECT_NE(api.context_disable_peer(context), Status::success);
}

TEST_P(DriverConformance, AnInterprocessEventHasNoTiming) {
  Event event = nullptr;
  EXPECT_EQ(api.event_create(&event, event_interprocess), Status::invalid_value);
  event = new_event(event_interprocess | event_disable_timing);
  EXPECT_OK(api.event_record(event, nullptr));
  EXPECT_OK(api.event_synchronize(event));
}

TEST_P(DriverConformance, DescribesAFunction) {
  using enum FunctionAttribute;
  const auto of = [&](FunctionAttribute which) {
    int value = -2;
    EXPECT_OK(api.function_attribute(&value, which, nothing)) << static_cast<int>(which);
    return value;
  };
  EXPECT_EQ(of(constant_bytes), 20);
  EXPECT_EQ(of(ptx_version), 80);
  EXPECT_EQ(of(binary_version), 10 * attribute(DeviceAttribute::capability_major) +
                                    attribute(DeviceAttribute::capability_minor));
  for (const auto unset : {caches_global_loads, needs_cluster_size, cluster_width}) {
    EXPECT_EQ(of(unset), 0);
  }
  EXPECT_OK(api.function_set(nothing, shared_carveout, 50));
  EXPECT_EQ(of(shared_carveout), 50);
  EXPECT_EQ(api.function_set(nothing, shared_carveout, 101), Status::invalid_value);
  EXPECT_EQ(api.function_set(nothing, registers, 16), Status::invalid_value);
}

}  // namespace
}  // namespace cukiln::driver
