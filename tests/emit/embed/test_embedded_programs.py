"""A C program runs every model of run-programs.zip, and gives the bytes of ExecuTorch's Module."""

import re
import subprocess
import zipfile

import opsel as library
from support import DATA
from support.cmake import sdk_flags
from support.embedding import compile_c, compile_models, link_with_kernels

# Its kernel takes Half scales for Float ones, so its output is whatever follows the model.
READS_PAST_ITS_END = "q_emb_4bit_plain_f16"
HELPERS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int32_t sizes[16];

static int32_t next(FILE* file) {
  int32_t number = 0;
  return fread(&number, 4, 1, file) == 1 ? number : 0;
}
static void read_shape(FILE* file) {
  for (int32_t rank = next(file), at = 0; at < rank; ++at) sizes[at] = next(file);
}
static void read_data(FILE* file, void* to) {
  const size_t bytes = (size_t)next(file);
  if (fread(to, 1, bytes, file) != bytes) abort();
}
static void print(const void* data, const int32_t* shape, int rank, size_t bytes) {
  printf("output");
  for (int at = 0; at < rank; bytes *= (size_t)shape[at++]) printf(" %d", (int)shape[at]);
  printf(": ");
  for (size_t at = 0; at < bytes; ++at) printf("%02x", ((const uint8_t*)data)[at]);
  printf("\n");
}
"""


def run_function(name, header):
    """Return C that runs the model once. It uses only what the header declares."""
    lines = [f"static int run_{name}(FILE* file) {{", "(void)file;"]
    for port in re.findall(rf"({name}_forward_input_\d+)\(", header):
        lines.append("read_shape(file);")
        if f"{port}_set_shape" in header:
            lines.append(f"if ({port}_set_shape(sizes)) return 1;")
        lines.append(f"read_data(file, {port}());")
    lines.append(f"if ({name}_forward()) return 1;")
    for port in re.findall(rf"({name}_forward_output_\d+)\(", header):
        macro = port.upper()
        shape = f"{port}_shape()" if f"{port}_shape" in header else f"(int32_t[]){macro}_SHAPE"
        width = f"{macro}_BYTES / ({macro}_COUNT + !{macro}_COUNT)"
        lines.append(f"print({port}(), {shape}, {macro}_RANK, {width});")
    return "\n".join([*lines, "return 0;\n}\n"])


def main_source(names, folder):
    table = ",\n".join(f'{{"{name}", {name}_init, run_{name}}}' for name in names)
    return (
        "".join(f'#include "{name}.h"\n' for name in names)
        + HELPERS
        + "".join(run_function(name, (folder / f"{name}.h").read_text()) for name in names)
        + f"""
static struct {{ const char* name; int (*init)(void); int (*run)(FILE*); }} models[] = {{{table}}};
int main(int argc, char** argv) {{
  int at = 0;
  while (strcmp(models[at].name, argv[1])) ++at;
  int error = models[at].init();
  for (int run = 2; !error && run < argc; ++run) error = models[at].run(fopen(argv[run], "rb"));
  return error;
}}
"""
    )


def outputs(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return re.findall(r"(?m)^output.*", done.stdout) if done.returncode == 0 else None


def test_every_program_that_the_wheel_runs_gives_the_same_bytes_from_c(tmp_path):
    with zipfile.ZipFile(DATA / "run-programs.zip") as archive:
        archive.extractall(tmp_path)
    reference = link_with_kernels(
        tmp_path / "reference", *sdk_flags(), DATA / "embedding/reference.cpp"
    )
    inputs = {
        path.stem: sorted(tmp_path.glob(f"inputs/{path.stem}.*")) for path in tmp_path.glob("*.pte")
    }
    expected = {
        name: outputs(reference, tmp_path / f"{name}.pte", *files) for name, files in inputs.items()
    }
    names = sorted(name for name, lines in expected.items() if lines and name != READS_PAST_ITS_END)
    assert len(names) > 100

    folder = tmp_path / "embedded"
    models = [tmp_path / f"{name}.pte" for name in names]
    library.write(library.embed(*models, directory=folder, scratch="8K", allow_gaps=True), folder)
    (tmp_path / "main.c").write_text(main_source(names, folder))
    program = link_with_kernels(
        tmp_path / "program",
        compile_c(tmp_path / "main.c", folder),
        compile_models(tmp_path, *(folder / f"{name}.cpp" for name in names)),
    )
    wrong = [name for name in names if outputs(program, name, *inputs[name]) != expected[name]]
    assert wrong == []
