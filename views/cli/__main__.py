from views.cli import main

main()
