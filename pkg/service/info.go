package service

import (
	"cmp"
	"net/http"
	"path"
	"runtime/debug"

	"github.com/labstack/echo/v4"
)

// release is set by the linker. Go itself knows no version for a module of a workspace.
var release string

// Version is that of this build.
func Version() string {
	return cmp.Or(release, "(devel)")
}

// info says which build this is, in the form of Spring's actuator.
func info(c echo.Context) error {
	body := map[string]any{}
	if build, ok := debug.ReadBuildInfo(); ok {
		body["build"] = map[string]string{"name": path.Base(build.Path), "version": Version(), "go": build.GoVersion}
		commit := map[string]string{}
		for _, setting := range build.Settings {
			switch setting.Key {
			case "vcs.revision":
				commit["id"] = setting.Value
			case "vcs.time":
				commit["time"] = setting.Value
			}
		}
		if len(commit) > 0 {
			body["git"] = map[string]any{"commit": commit}
		}
	}
	return c.JSON(http.StatusOK, body)
}
