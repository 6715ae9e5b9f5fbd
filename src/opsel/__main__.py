def main() -> None:
    try:
        from opsel import cli
    except KeyboardInterrupt:
        # Imports are most of a run, so this is where Ctrl-C usually lands.
        raise SystemExit(130) from None
    cli.main()


if __name__ == "__main__":
    main()
