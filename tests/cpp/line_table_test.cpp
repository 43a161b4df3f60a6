// The files and lines in a GPU's machine code, which takes no GPU.

#include "compiler/line_table.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>
#include <sstream>

#include "cukiln/error.hpp"
#include "host.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/shared_library.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace cukiln::compiler {
namespace {

using Path = std::filesystem::path;

constexpr const char* tool_variable = "NV_SANITIZER_INJECTION_PORT_BASE";
constexpr const char* source = "\n__global__ void k(int* x) {\n  *x = 1;\n}";

std::string contents(const Path& file) {
  std::error_code why_not;
  return read_file(file, why_not).value_or("");
}

class LineTable : public testing::Test {
 protected:
  void SetUp() override {
    if (is_windows) GTEST_SKIP() << "needs readelf";
    host::set_environment("CUKILN_CACHE_DIR", cache);
  }

  void TearDown() override {
    host::set_environment("CUKILN_CACHE_DIR", usual_cache_);
    host::set_environment(tool_variable, std::nullopt);
    remove_all(folder);
  }

  /// What a tool would show: each "file: text" that the table leads to, as binutils decodes it.
  std::set<std::string> shown(const std::shared_ptr<const Program>& program) const {
    host::write(folder / "cubin", program->compile({90}).code);
    const std::string command =
        format("cd '{}' && readelf --wide --debug-dump=decodedline cubin >table 2>/dev/null",
               text_of(folder));
    EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
    std::set<std::string> found;
    std::istringstream table(contents(folder / "table"));
    Path file;
    for (std::string row; std::getline(table, row);) {
      if (row.starts_with("CU: ")) row.erase(0, 4);
      if (row.starts_with('/') && row.ends_with(':')) file = row.substr(0, row.size() - 1);
      const std::string name = text_of(file.filename());
      if (name.empty() || !row.starts_with(name + " ")) continue;
      std::size_t number = 0;
      std::istringstream(row.substr(name.size())) >> number;
      const std::string text = contents(file);
      const auto lines = split(text, '\n');
      if (number == 0 || number > lines.size()) continue;
      const bool is_copy = text_of(file).starts_with(text_of(cache));
      found.insert(
          format("{}{}:{}: {}", is_copy ? "copy of " : "", name, number, trim(lines[number - 1])));
    }
    return found;
  }

  // Unlike that of a host::Scratch, its name is ASCII.
  const Path folder =
      std::filesystem::temp_directory_path() / format("lines {}", std::random_device()());
  const Path cache = folder / "cache";

 private:
  const std::optional<Path> usual_cache_ = environment("CUKILN_CACHE_DIR");
};

TEST_F(LineTable, IsThereOnlyUnderAToolOrOnRequest) {
  const std::string store = "copy of kernel.cu:3: *x = 1;";
  EXPECT_TRUE(shown(Program::from_text(source, {})).empty());
  EXPECT_FALSE(exists(cache / "sources"));
  host::set_environment(tool_variable, "49152");
  EXPECT_TRUE(shown(Program::from_text(source, {})).contains(store));
  remove_source_copies(cache);
  EXPECT_TRUE(is_empty(cache / "sources"));
  EXPECT_TRUE(shown(Program::from_text(source, {})).contains(store)) << "on a hit";
  host::set_environment(tool_variable, std::nullopt);
  EXPECT_TRUE(shown(Program::from_text(source, {})).empty());
  EXPECT_TRUE(shown(Program::from_text(source, {.options = {"-lineinfo"}})).contains(store));
}

TEST_F(LineTable, LeadsToFilesOnDiskAndToCopiesOfAllElse) {
  host::set_environment(tool_variable, "49152");
  host::write(folder / "disk.h", "__device__ void f(int* x) {\n  x[0] = 1;\n}");
  host::write(folder / "main.cu", R"(#include "disk.h"
    #include "memory.h"
    __global__ void k(int* x) {
      f(x); g(x);
      x[2] = 3;
    })");
  const auto lines = shown(Program::from_file(
      folder / "main.cu", {.headers = {{"memory.h", "__device__ void g(int* x) { x[8] = 2; }"}}}));
  EXPECT_TRUE(lines.contains("main.cu:5: x[2] = 3;"));
  EXPECT_TRUE(lines.contains("disk.h:2: x[0] = 1;"));
  EXPECT_TRUE(lines.contains("copy of memory.h:1: __device__ void g(int* x) { x[8] = 2; }"));
  EXPECT_TRUE(shown(Program::from_text(source, {.name = text_of(folder / "main.cu")}))
                  .contains("copy of main.cu:3: *x = 1;"))
      << "a string with a file's name";
  host::write(folder / host::path("é/é.cu"), source);
  EXPECT_TRUE(shown(Program::from_file(folder / host::path("é/é.cu"), {}))
                  .contains("copy of __.cu:3: *x = 1;"));
}

// Python kernels and operators are generated in this way. The numbers differ because NVRTC merges
// neighbours that have the same line and column, whatever their files.
TEST_F(LineTable, FollowsLineDirectives) {
  host::set_environment(tool_variable, "49152");
  const std::string script = text_of(folder / "script.py");
  host::write(folder / "script.py", "def k(x):\n  x[0] = 1\n");
  const auto lines = shown(Program::from_text(
      format("__global__ void k(volatile int* x) {{\n#line 2 \"{}\"\nx[0] = 1;\n"
             "#line 3 \"<cell>\"\nx[1] = 2;\n#line 1 \"op expression\"\nx[2] = 3;\n}}",
             script),
      {.headers = {{script, "def k(x):\n  x[0] = 1\n"}, {"<cell>", "\ndef f(x):\n  x[1] = 2"}}}));
  EXPECT_TRUE(lines.contains("script.py:2: x[0] = 1"));
  EXPECT_TRUE(lines.contains("copy of _cell_:3: x[1] = 2"));
  EXPECT_TRUE(lines.contains("copy of op expression:1: x[2] = 3;"));
}

TEST_F(LineTable, SurvivesALink) {
  host::set_environment(tool_variable, "49152");
  const auto lines = shown(Program::from_inputs(
      {std::string("__device__ void f(int*);\n__global__ void k(int* x) { f(x); }"),
       std::string("__device__ void f(int* x) {\n  *x = 1;\n}")},
      {}));
  EXPECT_TRUE(lines.contains("copy of input2.cu:2: *x = 1;"));
}

TEST_F(LineTable, MessagesKeepTheUsersNames) {
  const auto compile = [](const char* text) {
    return Program::from_text(text, {.options = {"-lineinfo"}, .name = "mine.cu"})->compile({90});
  };
  EXPECT_TRUE(compile("\n__global__ void k() { int unused; }").log.starts_with("mine.cu(2)"));
  try {
    compile("\n__global__ void k() { oops; }");
    ADD_FAILURE();
  } catch (const CompileError& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("mine.cu(2)")) << error.what();
  }
}

}  // namespace
}  // namespace cukiln::compiler
