"""The entry point of the `opsel` command."""

import gc


def main() -> None:
    # A run makes almost no cycles, and by default the collector walks its objects again and again.
    gc.set_threshold(100_000)
    try:
        from opsel import cli
    except KeyboardInterrupt:
        # Imports are most of a run, so this is where Ctrl-C usually lands.
        raise SystemExit(130) from None
    try:
        cli.main()
    finally:
        # This spares the last collection, of what the system is about to free anyway.
        gc.freeze()


if __name__ == "__main__":
    main()
