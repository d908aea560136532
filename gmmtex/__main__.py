from gmmtex.cli.main import main

main()
