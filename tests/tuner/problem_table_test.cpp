#include "tests/tuner/program.h"
#include "tuner/job.h"
#include "tuner/space.h"

namespace tw::tuner {
namespace {

struct Shapes {
  test::ScratchFolder folder;

  /// The problems of a job that names this table, with " | " between them.
  std::string read(const std::string& table) const {
    folder.write("k.py", kernel_text("scale.py", "spare: int = 0", "rate: float = 1.0, causal: bool = False"));
    folder.write("shapes.csv", table);
    const std::string path =
        folder.write("job.json", R"({"kernel": "k.py:scale", "problems": "shapes.csv", "space": {"block": [8]}})");
    std::string text;
    for (const Arguments& problem : read_job(path, cpu_target(16)).problems) {
      text += (text.empty() ? "" : " | ") + describe(problem);
    }
    return text;
  }
};

std::string in_utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST_CASE_METHOD(Shapes, "A table as a spreadsheet saves it gives the problems of a plain one") {
  const std::string table = GENERATE(
      std::string("n,dtype,rate,causal\n4096,float16,0.5,True\n64,float32,2.0,False\n"),
      "\xEF\xBB\xBFn,dtype,rate,causal\r\n4096,float16,0.5,TRUE\r\n64,float32,2,FALSE",
      "n;dtype;rate;causal\n4.096;float16;0,5;true\n64;float32;2;false\n",
      "N\tDType\tRate\tCausal\n\n4096\tfloat16\t0.5\tTRUE\n\t\t\t\n 64 \tfloat32\t2\tFALSE\n",
      "Shapes of our model,,,\n,,,\nn,dtype,rate,causal\n\"4,096\",\"float16\",0.5,TRUE\n64.0,float32,2,FALSE\n",
      ",n,dtype,rate,causal,Notes\n0,4096,float16,0.5,True,\"large,\nslow\"\n1,64,float32,2.0,False,\n",
      "sep=;\nn;dtype;rate;causal\n4096;float16;0,5;TRUE\n64;float32;2;FALSE\n",
      in_utf16("n\tdtype\trate\tcausal\r\n4096\tfloat16\t0.5\tTRUE\r\n64\tfloat32\t2\tFALSE\r\n"));
  INFO(table);
  CHECK(read(table) == "causal=True dtype='float16' n=4096 rate=0.5 | causal=False dtype='float32' n=64 rate=2.0");
}

TEST_CASE_METHOD(Shapes, "An empty cell leaves its argument to the kernel's default") {
  CHECK(read("n,dtype\n8,\n16,float16\n") == "n=8 | dtype='float16' n=16");
}

TEST_CASE_METHOD(Shapes, "A table that is wrong or ambiguous is refused with its line and the cause") {
  const auto [table, place, cause] = GENERATE(Catch::Generators::table<std::string, std::string, std::string>({
      {"n,dtyp\n8,float16\n", "shapes.csv:1:3", "the column 'dtyp' is no argument of scale"},
      {"n,N\n8,8\n", "shapes.csv:1:3", "two columns are named 'n'"},
      {"n,block\n8,8\n", "shapes.csv:1:3", "'block' is both in the space and in a problem"},
      {"n;dtype\n4.096;float16\n", "shapes.csv:2:1", "'4.096' may be 4096 or 4.096"},
      {"n,dtype\n8,float16\n4k,float16\n", "shapes.csv:3:1", "'n' takes numbers, not '4k'"},
      {"n,causal\n8,no\n", "shapes.csv:2:3", "'causal' takes TRUE or FALSE, not 'no'"},
      {"n,dtype\n#REF!,float16\n", "shapes.csv:2:1", "'#REF!' is a spreadsheet's error"},
      {"n,dtype\n4,096,float16\n", "shapes.csv:2:7", "this cell's column has no name"},
      {"n,dtype\n8,\"float16\n", "shapes.csv:2:3", "a quote is not closed"},
      {"n,dtype\n", "shapes.csv:1:1", "there is no problem below this header"},
      {"8,16\n", "shapes.csv", "has no header"},
      {std::string("PK\3\4\0\0", 6), "job.json:1:", "is not a CSV file"},
  }));
  CHECK_THROWS_WITH(read(table), HasText(place) && HasText(cause));
}

TEST_CASE_METHOD(Shapes, "A table of too many problems is refused") {
  std::string table = "n\n";
  for (int row = 0; row <= 5000; ++row) table += "8\n";
  CHECK_THROWS_WITH(read(table), HasText("shapes.csv:5002:1") && HasText("at most 5000 problems"));
}

TEST_CASE_METHOD(Program, "--problems gives a kernel its problems") {
  folder.write("shapes.csv", "n\n8\n24\n");
  const Json results = tune("check scale.py:scale --problems shapes.csv --device reference --json").json()["results"];
  REQUIRE(results.size() == 2);
  CHECK(results[1]["problem"] == Json{{"n", 24}});
}

TEST_CASE_METHOD(Program, "A problem that the kernel cannot take is named by its row") {
  folder.write("shapes.csv", "n,dtype\n8,float32\n8,float32\n\n,float16\n");
  const Finished run = tune("check scale.py:scale --problems shapes.csv --device reference", 2);
  CHECK_THAT(run.err, HasText("missing argument 'n', for the problem at shapes.csv:5"));
}

}  // namespace
}  // namespace tw::tuner
