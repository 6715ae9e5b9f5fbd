"""`opsel size` on what `opsel embed` wrote, linked with ExecuTorch's wheel."""

from support import MODELS, opsel
from support.embedding import compile_c, compile_models, link_with_kernels
from support.firmware import program_report

KEYWORD_SPOTTING = MODELS / "keyword_spotting.pte"
MAIN = '#include "kws.h"\nint main(void) { return kws_init() || kws_forward(); }\n'


def built(folder, *options):
    assert opsel("embed", f"kws={KEYWORD_SPOTTING}", "-o", folder, *options).status == 0
    (folder / "main.c").write_text(MAIN)
    models = compile_models(folder, folder / "kws.cpp", flags=("-Os",))
    return link_with_kernels(folder / "app", compile_c(folder / "main.c"), models)


def test_an_embedded_model_and_its_memory_are_the_models(here):
    report = program_report(built(here))
    assert next(part for part in report["largest"] if part["group"] == "models") == {
        "group": "models",
        "operator": "",
        "name": "opsel_kws_model",
        "flash": KEYWORD_SPOTTING.stat().st_size,
        "ram": 0,
    }
    assert report["ram_groups"]["models"] >= 2560 + 6160
    assert report["ram_groups"]["application"] < 100
