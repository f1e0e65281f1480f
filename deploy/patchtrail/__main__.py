from patchtrail.cli import main

raise SystemExit(main())
