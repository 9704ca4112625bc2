from matchbus_cli.main import main

main(prog_name="matchbus")
