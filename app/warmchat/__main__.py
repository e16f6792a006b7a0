from warmchat.heap import lasting


def main() -> None:
    with lasting():
        from warmchat.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
