from backstay_functions.cli import main

main(prog_name="backstay")
