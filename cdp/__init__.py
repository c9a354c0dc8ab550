"""Chrome discovery, launch and DevTools Protocol client. Independent of jobs, engines and the wiki."""
