<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
  <trustInfo><security/></trustInfo>
  <description>sample</description>
</assembly>
