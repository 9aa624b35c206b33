from mlbalance.cli import main

main()
