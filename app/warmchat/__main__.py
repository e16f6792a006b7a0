from warmchat.cli.main import main

main()
