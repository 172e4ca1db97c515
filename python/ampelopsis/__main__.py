from ampelopsis.cli import main

main()
