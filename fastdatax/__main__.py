from fastdatax.cli.main import main

main()
