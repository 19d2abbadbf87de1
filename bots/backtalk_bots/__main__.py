from backtalk_bots.cli import main

main()
