<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.warmchat.Warmchat</id>
  <name>Warmchat</name>
  <summary>Chat with local models that never read the same text twice</summary>
  <summary xml:lang="zh_CN">与本地模型对话，同样的文字无需重读</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Warmchat runs GGUF models on your own computer, and saves what a model has read. A long chat goes on at
      once after a restart, and an edit costs only what follows it.
    </p>
  </description>
  <launchable type="desktop-id">warmchat.desktop</launchable>
  <provides>
    <binary>warmchat</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
