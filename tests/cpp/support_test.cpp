#include <gtest/gtest.h>

#include "cukiln/dtype.hpp"
#include "support/encoding.hpp"
#include "support/sha256.hpp"

namespace cukiln {
namespace {

using namespace std::string_literals;

TEST(Sha256, MatchesTheExamplesOfTheStandard) {
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(sha256(std::string(1'000'000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(Encoding, JoinsSurrogatePairsAndReplacesLoneOnes) {
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x00\xDE\xE9\x00\x3D\xD8"s), "\U0001F600\u00E9\uFFFD");
}

TEST(Encoding, ReplacesOnlyWhatIsNotUtf8) {
  EXPECT_EQ(to_valid_utf8("a\u00E9\u4E2D\U0001F600"), "a\u00E9\u4E2D\U0001F600");
  EXPECT_EQ(to_valid_utf8("\xC0\x80"), "\uFFFD\uFFFD");            // Overlong.
  EXPECT_EQ(to_valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");  // A surrogate.
  EXPECT_EQ(to_valid_utf8("x\xE4\xB8"), "x\uFFFD\uFFFD");          // Cut short.
}

TEST(DType, IsNamedAsInNumPy) {
  EXPECT_EQ(dtype_of<unsigned short>().name(), "uint16");
  EXPECT_EQ(dtype_of<std::complex<double>>().name(), "complex128");
  EXPECT_EQ(bfloat16.name(), "bfloat16");
  EXPECT_EQ((DType{DType::Kind::record, 12}).name(), "12-byte record");
}

}  // namespace
}  // namespace cukiln
