from alf_surg.cli.main import main

main()
