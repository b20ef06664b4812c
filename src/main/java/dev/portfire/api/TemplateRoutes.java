package dev.portfire.api;

import dev.portfire.build.BuildRequest;
import dev.portfire.build.TemplateInfo;
import dev.portfire.gate.Named;
import java.util.List;

/** The operations on templates. */
final class TemplateRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "PutUpload",
              "PUT",
              "/v1/uploads",
              "Takes a tar, plain or compressed, for a build to name.",
              Routes.OfTenant.class,
              TemplateInfo.Upload.class,
              (call, request) ->
                  call.templates()
                      .builds()
                      .upload(call.caller(), request.tenant(), call.wires().body()),
              Route.Kind.UPLOAD),
          new Route<>(
              "BuildTemplate",
              "POST",
              "/v1/templates",
              "Builds a version of a template, and waits for that.",
              BuildRequest.class,
              TemplateInfo.class,
              (call, request) -> call.templates().builds().build(call.client(), request, _ -> {})),
          Route.events(
              "StreamBuild",
              "POST",
              "/v1/templates",
              "Builds a version of a template, with its log.",
              BuildRequest.class,
              TemplateInfo.BuildEvent.class,
              (call, request) ->
                  call.templates().builds().build(call.client(), request, call.wires()::send)),
          new Route<>(
              "ListTemplates",
              "GET",
              "/v1/templates",
              "Lists the tagged versions that a tenant can use, or all versions of one template.",
              TemplateInfo.TemplateQuery.class,
              TemplateInfo.TemplateList.class,
              (call, query) -> call.templates().list(call.caller(), query)),
          new Route<>(
              "GetTemplate",
              "GET",
              "/v1/templates/{name}",
              "The version that NAME, NAME:TAG or NAME@DIGEST stands for.",
              Named.class,
              TemplateInfo.class,
              (call, request) -> call.templates().get(call.caller(), request)),
          new Route<>(
              "TagTemplate",
              "POST",
              "/v1/templates/{name}/tags",
              "Moves a tag to a version.",
              TemplateInfo.TagRequest.class,
              TemplateInfo.class,
              (call, request) -> call.templates().tag(call.caller(), request)),
          new Route<>(
              "DeleteTemplate",
              "DELETE",
              "/v1/templates/{name}",
              "Deletes a template, a tag or a version. What stands on it goes on.",
              Named.class,
              TemplateInfo.class,
              (call, request) -> call.templates().delete(call.caller(), request)),
          Route.download(
              "ExportTemplate",
              "/v1/templates/{name}/export",
              "A version as a tar of an OCI layout, which a build takes as its archive.",
              Named.class,
              (call, request) ->
                  call.templates().export(call.caller(), request, call.wires()::bytes)),
          new Route<>(
              "ListLanguages",
              "GET",
              "/v1/languages",
              "Lists the languages, with their versions and templates.",
              Routes.OfTenant.class,
              TemplateInfo.LanguageList.class,
              (call, request) -> call.templates().languages(call.caller(), request.tenant())));

  private TemplateRoutes() {}
}
