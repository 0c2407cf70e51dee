"""The agent of `%%grok --do`. Its caller decides how it gets approvals and how cells are run."""
