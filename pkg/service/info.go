package service

import (
	"net/http"
	"path"
	"runtime/debug"

	"github.com/labstack/echo/v4"
)

// info says which build this is, in the form of Spring's actuator.
func info(c echo.Context) error {
	body := map[string]any{}
	if build, ok := debug.ReadBuildInfo(); ok {
		body["build"] = map[string]string{"name": path.Base(build.Path), "version": build.Main.Version, "go": build.GoVersion}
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
