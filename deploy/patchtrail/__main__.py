from patchtrail.cli.main import main

raise SystemExit(main())
