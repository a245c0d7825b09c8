<!-- Included by mapping and localization, inside their group: what their shared arguments do. -->
<launch>
  <arg name="bag_rate" default="1.0" description="How fast to replay the bag."/>
  <arg name="bag_delay" default="5.0" description="Seconds from the node being ready to the bag."/>

  <push-ros-namespace namespace="$(var namespace)"/>
  <set_remap from="/tf" to="tf"/>
  <set_remap from="/tf_static" to="tf_static"/>
  <set_parameters_from_file filename="$(var params_file)"/>
  <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
  <set_parameter name="map_file" value="$(var map)"
                 if="$(eval &quot;r''' $(var map) '''.strip() != ''&quot;)"/>
  <set_parameter name="image_topic" value="$(var image_topic)"
                 if="$(eval &quot;'$(var image_topic)' != ''&quot;)"/>

  <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
        args="-d $(find-pkg-share appearance_loc)/config/appearance_loc.rviz"/>

  <!-- The bag's tf and poses go to the namespace, with the includer's "recorded" before them. -->
  <let name="from" value="$(eval &quot;('/' + '$(var namespace)'.strip('/')).rstrip('/')&quot;)"/>
  <let name="to" value="$(var from)$(var recorded)"/>
  <executable if="$(var replaying)" output="screen"
              cmd="$(exec-in-pkg when_ready appearance_loc) $(var from)/$(var name) --
                   ros2 bag play $(var bag) --clock --rate $(var bag_rate) --delay $(var bag_delay)
                   --disable-keyboard-controls --wait-for-all-acked 5000 --remap
                   /tf:=$(var to)/tf $(var from)/tf:=$(var to)/tf
                   /tf_static:=$(var to)/tf_static $(var from)/tf_static:=$(var to)/tf_static
                   $(var from)/amcl_pose:=$(var to)/amcl_pose
                   $(var from)/particle_cloud:=$(var to)/particle_cloud"/>
</launch>
