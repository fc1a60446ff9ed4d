from predimem_cli.main import main

main()
