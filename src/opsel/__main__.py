from opsel.cli import main

main()
