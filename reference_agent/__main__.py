from reference_agent.cli import main

raise SystemExit(main())
