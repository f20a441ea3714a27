from etdtheory.cli import main

main()
