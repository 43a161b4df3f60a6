// What only hand-written PTX can reach. Compiled kernels are tested from Python.

#include "cpu/executor/executor.hpp"

#include <gtest/gtest.h>

#include <cfenv>

#include "cpu/memory.hpp"
#include "cukiln/error.hpp"

namespace cukiln::cpu {
namespace {

using Words = std::vector<std::uint32_t>;

class Executor : public testing::Test {
 protected:
  std::shared_ptr<Module> load(const std::string& text) {
    return Module::load(".version 8.0 .target sm_80 .address_size 64 " + text, memory);
  }

  /// What each thread leaves in `r`, which starts as its number.
  Words run(const std::string& body, std::uint32_t threads = 1, const std::string& before = "") {
    const auto module = load(before + R"(.global .u32 out[32]; .entry k() {
      .reg .b32 r, t; .reg .b64 wide; .reg .pred p, q; mov.u32 r, %tid.x;)" +
                             body + R"(
      mov.u32 t, %tid.x; mad.wide.u32 wide, t, 4, out; st.global.u32 [wide], r; })");
    fault = module->decode("k")->run({{1, 1, 1}, {threads, 1, 1}}, {},
                                     [](unsigned, const auto& work) { work(); });
    const auto* out = reinterpret_cast<const std::uint32_t*>(module->variable("out")->address);
    return fault ? Words{} : Words(out, out + threads);
  }

  Memory memory{1 << 20};
  std::optional<Fault> fault;
};

TEST_F(Executor, LaysOutParametersAndOnlyTheSharedMemoryInUse) {
  const auto module = load(R"(
    .shared .b8 unused[100]; .shared .align 8 .b8 used[24];
    .entry k(.param .u8 a, .param .align 16 .b8 b[32], .param .u64 .ptr .align 256 c) .maxntid 8, 4 {
      st.shared.u8 [used], 0;
    })");
  const auto kernel = module->decode("k");
  ASSERT_EQ(kernel->parameters().size(), 3);
  EXPECT_EQ(kernel->parameters()[1].offset, 16);
  EXPECT_EQ(kernel->parameters()[2].offset, 48);
  EXPECT_EQ(kernel->static_shared_bytes(), 24);
  EXPECT_EQ(kernel->max_threads_per_block(), 32);
  EXPECT_EQ(module->decode("other"), nullptr);
}

TEST_F(Executor, ReleasesVariablesAlsoWhenLoadingFails) {
  load(".global .u32 a;");
  EXPECT_THROW(load(".extern .global .u32 a; .global .u64 b = a;"), CompileError);
  EXPECT_EQ(memory.available(), memory.capacity());
}

TEST_F(Executor, GivesDefinedResultsWhereTheHostWouldNot) {
  const std::pair<const char*, std::uint32_t> cases[] = {
      {"div.s32 r, 0x80000000, -1;", 0x8000'0000}, {"rem.s32 r, 0x80000000, -1;", 0},
      {"div.u32 r, 7, r;", 0xFFFF'FFFF},           {"shl.b32 r, 1, 32;", 0},
      {"shr.s32 r, -8, 100;", 0xFFFF'FFFF},        {"cvt.rzi.s32.f32 r, 0f7FC00000;", 0},
      {"cvt.rzi.u8.f32 r, 300.0;", 255},           {"add.sat.s32 r, 0x7FFFFFFF, 1;", 0x7FFF'FFFF},
  };
  for (const auto& [body, result] : cases) EXPECT_EQ(run(body), Words{result}) << body;
}

TEST_F(Executor, HasTheRarerSpecialRegisters) {
  for (const char* name : {"%envreg0", "%envreg31", "%pm7", "%smid"}) {
    EXPECT_EQ(run("mov.u32 r, " + std::string(name) + "; add.u32 r, r, 5;"), Words{5}) << name;
  }
  EXPECT_EQ(run("mov.u64 wide, %pm0_64; mov.u32 r, %nsmid;"), Words{1});
  EXPECT_THROW(run("mov.u32 r, %envreg32;"), CompileError);
}

TEST_F(Executor, AppliesModifiers) {
  const std::pair<const char*, std::uint32_t> cases[] = {
      {"add.ftz.f32 r, 0f80000001, 0f80000000;", 0x8000'0000},
      {"mul.sat.f32 r, 3.0, 0.5;", 0x3F80'0000},
      {"min.f32 r, 0f00000000, 0f80000000;", 0x8000'0000},
      {"cvt.rz.f32.u32 r, 0xFFFFFFFF;", 0x4F7F'FFFF},
      {"cvt.rz.f16x2.f32 r, 1e9, -1.0;", 0x7BFF'BC00},
      {"fma.rn.bf16 r, 0x3F88, 0x3F88, 0x0001;", 0x3F91},
      {"cvt.sat.s8.s32 r, -200;", 0xFFFF'FF80},
      {"bfe.s32 r, 0xA50, 4, 8;", 0xFFFF'FFA5},
      {"prmt.b32.b4e r, 0x33221100, 0x77665544, 1;", 0x6677'0011},
      {"cos.approx.2pi.ftz.f32 r, 2.5;", 0xBF80'0000},
      {"lop3.b32 r, 0xF0, 0xCC, 0xAA, 0x1A;", 0x1A},
      {"sub.cc.u32 t, 0, 1; subc.u32 r, 10, 3;", 6},
  };
  for (const auto& [body, result] : cases) EXPECT_EQ(run(body), Words{result}) << body;
}

TEST_F(Executor, IgnoresAndKeepsTheThreadsRoundingMode) {
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(run("add.f32 r, 0f3F800000, 0f00800000;"), Words{0x3F80'0000});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_F(Executor, AnInstructionMayOverwriteItsOwnGuard) {
  EXPECT_EQ(run(R"(setp.lt.u32 p, r, 2; mov.pred q, 0;
                   @p setp.eq.u32 q|p, r, 0; selp.u32 r, 1, 0, q; @p add.u32 r, r, 2;)",
                3),
            (Words{1, 2, 0}));
}

TEST_F(Executor, JumpsThroughATableWithinItsBounds) {
  const std::string body = R"(
    table: .branchtargets two, one, none;
    brx.idx r, table;
    two: add.u32 r, r, 100;
    one: add.u32 r, r, 100;
    none:)";
  EXPECT_EQ(run(body, 3), (Words{200, 101, 2}));
  run(body, 4);
  EXPECT_EQ(fault.value().detail,
            "kernel k at PTX line 4, block (0, 0, 0), thread (3, 0, 0): "
            "a jump to entry 3 of a table of 3");
}

TEST_F(Executor, RecursesWithParametersInRegisters) {
  const std::string factorial = R"(.func (.reg .u32 result) factorial(.reg .u32 n) {
    .reg .pred done; .reg .u32 less;
    mov.u32 result, 1; setp.eq.u32 done, n, 0; @done ret;
    sub.u32 less, n, 1; call (result), factorial, (less); mul.lo.u32 result, result, n;
  })";
  EXPECT_EQ(run("call (r), factorial, (r);", 6, factorial), (Words{1, 1, 2, 6, 24, 120}));
}

TEST_F(Executor, RefusesWhatItDoesNotFullyUnderstand) {
  for (const char* body :
       {"frobnicate r;", "add.novel.u32 r, r, r;", "add.u32 r, r;", "add.u32 r, r, r, r;",
        "add.u64 r, wide, wide;", "add.u64 wide, r, r;", "@r ret;", "mov.u32 r, %unknown;",
        "bra r;", "vabsdiff4.u32.u32.u32 r.b4, r, r, r;", "popc.f32 r, r;"}) {
    EXPECT_THROW(run(body), CompileError) << body;
  }
}

}  // namespace
}  // namespace cukiln::cpu
