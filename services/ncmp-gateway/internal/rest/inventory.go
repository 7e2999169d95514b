package rest

import "github.com/labstack/echo/v4"

func (a *API) mountInventory(e *echo.Echo) {
	e.GET("/ncmp/v1/ch/:ref", a.getHandle(appendHandle))
	e.GET("/ncmp/v2/ch/:ref", a.getHandle(appendLightHandle))
	e.GET("/ncmp/v1/ch/:ref/properties", a.getProperties)
	e.GET("/ncmp/v1/ch/:ref/state", a.getState)
	e.GET("/ncmp/v1/ch/:ref/modules", a.getModules)
	e.GET("/ncmp/v1/ch/:ref/modules/definitions", a.getDefinitions)
	e.PUT("/ncmp/v1/ch/:ref/data-sync", a.putDataSync)
	e.POST("/ncmp/v1/ch/searches", a.search(forClients, handlesAs(appendHandle)))
	e.POST("/ncmp/v2/ch/searches", a.search(forClients, handlesAs(appendLightHandle)))
	e.POST("/ncmp/v1/ch/id-searches", a.search(forClients, references))

	e.POST("/ncmpInventory/v1/ch", a.register)
	e.GET("/ncmpInventory/v1/ch", a.getByDistinguishedName)
	e.GET("/ncmpInventory/v1/ch/cmHandles", a.listOfPlugin)
	e.POST("/ncmpInventory/v1/ch/searches", a.search(forPlugins, references))
	e.POST("/ncmpInventory/v1/ch/searchCmHandles", a.search(forPlugins, handlesAs(appendHandle)))
	e.POST("/ncmpInventory/v2/ch/searches", a.search(forPlugins, handlesAs(appendLightHandle)))
	e.POST("/ncmpInventory/v1/ch/module/refresh", a.refreshModules)
	e.PUT("/ncmpInventory/v1/ch/:ref/alternate-id", a.putAlternateID)
	e.POST("/ncmpInventory/v1/plugins/move", a.movePlugin)
	e.GET("/ncmpInventory/v1/summary", a.getSummary)
}
