from pamas.cli import main

main()
