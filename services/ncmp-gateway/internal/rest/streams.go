package rest

import "github.com/labstack/echo/v4"

func mountStreams(*echo.Echo) {}
